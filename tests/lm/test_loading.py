"""Loading from folders and from the download cache, with the Hub switched off."""

import json
import shutil

import huggingface_hub
import pytest
import torch
from lm import naive
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny import tiny_lm

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import load, sources

COMMIT = "c" * 40
PAIR = (5, 6, 7), (8, 9)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("builtins.input", lambda *_: pytest.fail("The user was prompted."))
    return tmp_path / "hub"


@pytest.fixture
def folder(tmp_path):
    lm = tiny_lm()
    lm.model.save_pretrained(tmp_path / "base")
    lm.tokenizer.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def save_adapter(model, base, folder):
    torch.manual_seed(0)
    config = LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False)
    adapted = get_peft_model(model, config)
    config.base_model_name_or_path = str(base)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted


def put_in_cache(folder, cache, name):
    repository = cache / f"models--{name.replace('/', '--')}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(COMMIT)
    return shutil.copytree(folder, repository / "snapshots" / COMMIT)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def drop_a_weight(path):
    save_file(dict(sorted(load_file(path).items())[1:]), path, {"format": "pt"})


def assert_same_model(lm, model, tolerance=2e-4):
    naive.assert_close(lm.logprobs(*zip(PAIR))[0], naive.logprobs(model, *PAIR), tolerance)


def assert_refused(message, *arguments, **options):
    with pytest.raises(ThinktwiceError, match=message) as error:
        load(*arguments, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", torch.float16])
def test_a_folder_loads_in_the_precision_asked_for(folder, dtype, device):
    lm = load(folder, dtype, device)
    assert (lm.name, lm.model.device.type) == ("base", device)
    assert str(lm.dtype).endswith(f".{dtype}".replace(".torch", ""))
    assert_same_model(lm, tiny_lm().model, 0.05)
    assert lm.chat.encode("a") == tiny_lm().chat.encode("a")


def test_the_pocket_model_ships_with_the_package():
    lm = load("pocket")
    assert (lm.name, lm.dtype, lm.chat.has_template) == ("pocket", torch.float32, True)
    naive.assert_true_logprobs(lm.model, lm.sample(["1 2 3"], 2, max_tokens=5)[0], 1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-4), ("bfloat16", 0.03)])
def test_adapters_load_on_their_base_and_on_each_other(folder, dtype, tolerance, device):
    first, second = folder.with_name("first"), folder.with_name("second")
    adapted = save_adapter(tiny_lm().model, folder, first)
    assert_same_model(load(first, dtype, device), adapted, tolerance)
    adapted = save_adapter(adapted.merge_and_unload(), first, second)
    lm = load(second, dtype, device)
    assert_same_model(lm, adapted, tolerance)
    with pytest.raises(AssertionError):
        assert_same_model(lm, tiny_lm().model, tolerance)


def test_an_adapters_own_template_wins(folder):
    lm = tiny_lm()
    save_adapter(lm.model, folder, adapter := folder.with_name("adapter"))
    lm.tokenizer.chat_template = "Q: {{ messages[0].content }}"
    lm.tokenizer.save_pretrained(adapter)
    chat = load(adapter).chat
    assert chat.decode(chat.encode("a")) == "Q: a"


def test_downloaded_models_and_adapters_need_no_network(folder, cache, monkeypatch):
    monkeypatch.setattr(sources, "_download", lambda *_: pytest.fail("The Hub was asked."))
    adapted = save_adapter(tiny_lm().model, "someone/base", folder.with_name("adapter"))
    put_in_cache(folder, cache, "someone/base")
    put_in_cache(folder.with_name("adapter"), cache, "someone/adapter")
    sources.check_model("someone/adapter")
    assert sources.fingerprint("someone/base") == COMMIT
    assert load("someone/base").name == "someone/base"
    assert_same_model(load("someone/adapter", "float32"), adapted)


@pytest.mark.parametrize("missing", ["model.safetensors", "tokenizer.json"])
def test_an_interrupted_download_does_not_count(folder, cache, missing):
    (put_in_cache(folder, cache, "someone/base") / missing).unlink()
    assert not sources.is_downloaded("someone/base")
    assert_refused("someone/base", "someone/base")


def test_a_folders_fingerprint_follows_its_weights(folder):
    folder = shutil.copytree(folder, folder.parent / "snapshots" / "latest")
    before = sources.fingerprint(str(folder))
    tiny_lm(seed=1).model.save_pretrained(folder)
    assert sources.fingerprint(str(folder)) != before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("poket", r"^Cannot find model 'poket' here or on the Hub. Did you mean 'pocket'\?$"),
        ("HuggingFaceTB/SmolLM2-135M-Instrct", "mean 'HuggingFaceTB/SmolLM2-135M-Instruct'"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", r"Hub. Check the network\.$"),
        ("someone/else", r"Hub. Check the name and the network\.$"),
        ("./no/such/folder", "neither a folder nor a Hub id"),
        ("", "neither a folder nor a Hub id"),
        pytest.param("x" * 300, "neither a folder nor a Hub id", id="long"),
    ],
)
def test_unknown_names(name, message):
    assert_refused(message, name)
    with pytest.raises(ThinktwiceError, match=message):
        sources.check_model(name)


def test_a_failed_download_is_one_line(monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device\nand more")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", full_disk)
    assert_refused("Cannot download 'someone/base': No space left", "someone/base")


def test_bad_precision_or_device(folder):
    assert_refused("Did you mean 'bfloat16'", folder, dtype="bfloat")
    for device in ("gpu", "cuda:99", "meta"):
        assert_refused(f"no device '{device}'. Choose from: cpu", folder, device=device)


def test_pickles_are_refused(folder):
    save_adapter(tiny_lm().model, folder, adapter := folder.with_name("adapter"))
    for weights, pickle in [
        (adapter / "adapter_model.safetensors", "adapter_model.bin"),
        (folder / "model.safetensors", "pytorch_model.bin"),
    ]:
        torch.save(load_file(weights), weights.with_name(pickle))
        weights.rename(weights.with_name("value_head.safetensors"))
        assert_refused("Pickled weights are never loaded", weights.parent)
        with pytest.raises(ThinktwiceError, match="Pickled"):
            sources.check_model(str(weights.parent))


def test_remote_code_is_refused_without_a_prompt(folder):
    (folder / "custom.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    classes = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    edit(folder / "config.json", model_type="homemade", auto_map=classes)
    assert_refused("code from its repository, which is never run", folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["missing", "truncated"])
def test_damaged_files(folder, name, damage):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage == "truncated":
        (folder / name).write_bytes(content[: len(content) // 2])
    assert_refused("Cannot load|lacks", folder)


def test_shards_load_only_when_all_are_there(folder):
    (folder / "model.safetensors").unlink()
    tiny_lm().model.save_pretrained(folder, max_shard_size="50KB")
    assert_same_model(load(folder, "float32"), tiny_lm().model)
    max(folder.glob("*.safetensors")).unlink()
    assert_refused("lacks some or all", folder)


def test_weights_are_never_made_up(folder):
    save_adapter(tiny_lm().model, folder, adapter := folder.with_name("adapter"))
    drop_a_weight(adapter / "adapter_model.safetensors")
    assert_refused("missing adapter keys", adapter)
    edit(folder / "config.json", intermediate_size=64)
    assert_refused("down_proj.weight are missing or of the wrong shape", folder)
    edit(folder / "config.json", intermediate_size=48)
    drop_a_weight(folder / "model.safetensors")
    assert_refused("lm_head.weight are missing", folder)


def test_an_adapter_needs_a_base(folder):
    save_adapter(tiny_lm().model, folder, adapter := folder.with_name("adapter"))
    for base, message in [(None, "lead to a base"), (str(adapter), "lead to"), ("/gone", "/gone")]:
        edit(adapter / "adapter_config.json", base_model_name_or_path=base)
        assert_refused(message, adapter)


def test_an_adapter_that_would_be_ignored_is_refused(folder):
    config = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    adapted = get_peft_model(load(folder, device="cpu").model, config)
    adapted.save_pretrained(folder.with_name("adapter"), save_embedding_layers=False)
    assert_refused("virtual tokens", folder.with_name("adapter"))
