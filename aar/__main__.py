from aar.commands.main import program

raise SystemExit(program())
