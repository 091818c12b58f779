import re
from graphlib import TopologicalSorter

from cisbop.web.app import PAGE


def test_the_pages_modules_import_one_another_in_no_circle():
    def imports(module):
        names = re.findall(r'from "(\..+?)";', module.read_text(encoding="utf-8"))
        return {(module.parent / name).resolve() for name in names}

    graph = {module.resolve(): imports(module) for module in PAGE.rglob("*.js")}
    assert len(graph[(PAGE / "main.js").resolve()]) > 5
    assert set(TopologicalSorter(graph).static_order()) == set(graph)
