from uplift_engine.cli.main import run

run()
