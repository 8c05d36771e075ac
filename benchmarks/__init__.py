"""Measures speed and memory: `python -m benchmarks --help`.

Figures are ratios to others from the same run. The floor is the barest Pulumi program for the same objects,
and the peers are OpenTofu and the vendor's CLI.
"""
