apiVersion: v2
name: notes
version: 1.0.0
description: A small chart with the shapes that the catalog's have
