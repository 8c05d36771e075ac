name: platform
description: What a platform team owns, and shares with other teams
runtime: python
