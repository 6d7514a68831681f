from streamgeo.cli.main import main

main(prog_name="streamgeo")
