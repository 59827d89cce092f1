from aar.commands.main import main

raise SystemExit(main())
