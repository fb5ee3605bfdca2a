from woven_jax.cli.main import main

main()
