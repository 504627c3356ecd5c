from hdloom.cli import main

main()
