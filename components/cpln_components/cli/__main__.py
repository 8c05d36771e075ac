from cpln_components.cli import main

main()
