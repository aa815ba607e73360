"""The ways in which a trial can search. Each has a file, and `shares.py` says how often each is used."""
