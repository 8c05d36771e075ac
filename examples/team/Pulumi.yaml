name: team
description: A team's stack, which holds no Control Plane token
runtime: python
