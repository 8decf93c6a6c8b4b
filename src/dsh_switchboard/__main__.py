from dsh_switchboard.cli import main

main()
