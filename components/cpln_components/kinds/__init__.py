"""The kinds as components: intent in, models out."""
