from endpoint.cli import main

main()
