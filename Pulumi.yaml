name: platform
description: The Control Plane operator, cluster tools and an example application
runtime: python
stackConfigDir: stacks
