from samples import QUICK, sensor_log


def test_the_headline_names_a_feature_that_gives_the_target_away(swarm_command, project):
    sensor_log().eval("load_kw = load / 1000").drop(columns="state").to_csv("log.csv", index=False)
    settings = ["task=boosting", "data.path=log.csv", "data.target=load", "out=out", *QUICK]
    code, output, _ = swarm_command("run", *settings)
    warning = "gives the target"
    verdict = output.rpartition("boosting on log: test rmse")[2]
    assert code == 0
    assert f"'load_kw' {warning} 'load' away" in verdict
    page = (project / "out/report.html").read_text(encoding="utf-8")
    assert page.index(warning) < page.index("<nav>")
