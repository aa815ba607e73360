"""What a search has found: a setting, its value, and each parameter's effect. It knows no host."""
