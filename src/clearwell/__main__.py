from clearwell.cli import main

main()
