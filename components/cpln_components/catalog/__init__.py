"""Templates from Control Plane's catalog, and the databases that are built on them."""
