"""Prometheus, JUnit readers, and the examples for CI and Kubernetes."""
import http.client
import json
import re
import shlex
from contextlib import closing, suppress
from xml.etree import ElementTree

from support import GPUDIAG, SOURCE, Case, free_ports, main

AWKWARD = 'a"b\\c<d&\x01'


def fetch(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection, suppress(ConnectionError):
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()


class Monitors(Case):
    def check(self, form, file, level="passive", status=1):
        self.call(GPUDIAG, "check", "--level", level, "--format", form, "--output", file, status=status,
                  STAND_IN_NVML=f"1.ecc_uncorrected=2 serial={AWKWARD}")

    def test_promtool_accepts_the_metrics_and_node_exporter_serves_them(self):
        for level in ("passive", "quick"):
            self.check("prometheus", f"{level}.prom", level)
            self.call("sh", "-c", f"promtool check metrics <{level}.prom")
        before = (self.folder / "passive.prom").stat().st_ino
        self.check("prometheus", "passive.prom")
        self.assertNotEqual((self.folder / "passive.prom").stat().st_ino, before)  # Renamed into place.

        [port] = free_ports(1)
        self.serve("prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}", "--collector.disable-defaults",
                   "--collector.textfile", f"--collector.textfile.directory={self.folder}")
        metrics = self.wait_for(lambda: fetch(port))
        self.assertIn("node_textfile_scrape_error 0", metrics)
        self.assertIn('gpudiag_check_status{check="ecc",gpu="1",level="passive"} 2', metrics)
        self.assertIn('gpudiag_status{level="quick"} 2', metrics)

    def test_junit_is_well_formed_with_distinct_names(self):
        self.check("junit", "check.xml")
        cases = list(ElementTree.parse(self.folder / "check.xml").iter("testcase"))
        self.assertEqual(len({case.get("name") for case in cases}), len(cases))
        failures = {case.get("name"): failure.text for case in cases for failure in case.iter("failure")}
        self.assertEqual(set(failures), {"ecc on GPU 1", "verdict"})
        self.assertIn('a"b\\c<d&', failures["verdict"])

        suite = ElementTree.fromstring(self.call(GPUDIAG, "run", "all", "--replay", "--format=junit").stdout)[0]
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("17", "0"))

    def test_actionlint_accepts_the_workflow(self):
        self.call("actionlint", SOURCE / "examples/github-actions.yml")

    def test_the_examples_commands_find_a_failed_gpu(self):
        examples = SOURCE / "examples"
        commands = [shlex.split(re.search(r"gpudiag (check .*)", (examples / name).read_text())[1])
                    for name in ("github-actions.yml", "gitlab-ci.yml")]
        commands.append(re.search(r"args: \[(check.*)]", (examples / "kubernetes/job.yaml").read_text())[1].split(", "))
        commands.append(json.loads((examples / "kubernetes/node-problem-detector.json").read_text())["rules"][0]["args"])
        for words in commands:
            self.assertIn("remapped", self.call(GPUDIAG, *words, status=1, STAND_IN_NVML="1.remap_failed=1").stdout)


main("promtool", "prometheus-node-exporter", "actionlint")
