from narrative_pipeline.cli.main import main

main()
