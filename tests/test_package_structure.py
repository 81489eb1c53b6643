import ast
import subprocess
import sys
from pathlib import Path

import docevent


def test_subpackage_init_files_define_no_function_or_class():
    root = Path(docevent.__file__).parent
    paths = list(root.glob("*/**/__init__.py"))
    definitions = [
        f"{path.relative_to(root)}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda)
    ]
    assert root / "nn" / "heads" / "__init__.py" in paths
    assert definitions == []


def test_detection_imports_no_formats_module():
    script = "import sys, docevent; docevent.load().detect('Ada met Bo.'); print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "docevent.pipeline.detector" in module_names
    assert [name for name in module_names if name.startswith("docevent.formats")] == []
