"""Helm charts of Control Plane objects: finding one, rendering it, and judging its values."""
