"""From a member's turn to one trial: the frame, the candidates, and the choice among them."""
