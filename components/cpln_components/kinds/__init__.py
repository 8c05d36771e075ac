"""The classes that people use, one component for each kind. They turn their arguments into models."""
