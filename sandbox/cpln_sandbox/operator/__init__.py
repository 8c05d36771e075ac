"""A stand-in for the Control Plane operator. It keeps the real one's rough edges on purpose."""
