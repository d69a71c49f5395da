from thinktwice.cli import main

main()
