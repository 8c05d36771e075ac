"""The Labeler controller: the process that keeps labels on Deployments.

This folder is shipped whole, in a ConfigMap or an image, and runs there as the package `labeler`. So it
stays flat, imports its own modules relatively, and needs nothing beyond its `requirements.txt`.
"""
