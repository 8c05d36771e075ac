name: team-access
description: A team's additions to the platform's group, policy and domain
runtime: python
