import docevent
from docevent.models.onnx_runtime import OnnxRuntime


def test_auto_device_without_an_accelerator_uses_onnxruntime(model, monkeypatch):
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: None)
    assert isinstance(docevent.load(model, device="auto")._scheduler.runtime, OnnxRuntime)
