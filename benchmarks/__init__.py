"""Speed and memory, as ratios to a floor and to peers in the same run: `python -m benchmarks --help`."""
