"""Scripts that maintain this repository."""
