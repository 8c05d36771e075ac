"""The files of a new project, taken from the examples, workflows and policies that the wheel ships."""
