name: minimal
description: One public workload, through the API
runtime: python
