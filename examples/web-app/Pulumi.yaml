name: web-app
description: A web application, with one stack for each environment or pull request
runtime: python
