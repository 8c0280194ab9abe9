from jester_eval.cli.main import main

main()
