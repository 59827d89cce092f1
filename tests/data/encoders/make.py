"""Make two tiny encoders with random weights, and save what transformers gets from them.

    python tests/data/encoders/make.py    # needs the `benchmarks` extra

The tests hold aar's encoders to these outputs, and so need no PyTorch. The speech is synthetic.
"""

import copy
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers
from safetensors.numpy import load_file, save_file

HERE, RATE, LAYER = Path(__file__).parent, 16_000, 2


def speech(length):
    samples = np.resize(soundfile.read(HERE / "../format-1/said.flac")[0][8000:], length)
    return (samples * 0.05 / samples.std()).astype(np.float32)


def save(model, name, reference, lengths):
    """With every tensor disturbed, since biases start at 0 and gains at 1."""
    for tensor in model.eval().parameters():
        tensor += 0.05 * torch.randn_like(tensor)
    model.save_pretrained(HERE / name)
    tensors = load_file(path := HERE / name / "model.safetensors")
    save_file({k: v for k, v in tensors.items() if not k.startswith("decoder")}, path)
    outputs = {str(length): reference(model, speech(length)).numpy() for length in lengths}
    np.savez(HERE / f"{name}.npz", **outputs)


def run_bert(model, samples):
    extract = transformers.SeamlessM4TFeatureExtractor()
    bands = extract(samples, sampling_rate=RATE, pad_to_multiple_of=None, return_tensors="pt")
    return model(bands.input_features, output_hidden_states=True).hidden_states[LAYER][0]


def run_whisper(model, samples):
    """Its positions are cut to the clip, since it takes no other length."""
    bands = transformers.WhisperFeatureExtractor()(samples, sampling_rate=RATE, padding=False)
    bands = torch.tensor(np.array(bands.input_features))
    config, weights = copy.deepcopy(model.config), model.encoder.state_dict()
    positions = config.max_source_positions = bands.shape[-1] // 2
    weights["embed_positions.weight"] = weights["embed_positions.weight"][:positions]
    encoder = type(model.encoder)(config).eval()
    encoder.load_state_dict(weights)
    states = encoder(bands[..., : 2 * positions], output_hidden_states=True).hidden_states
    return states[LAYER][0][:-1]


def main():
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "encoder_attention_heads": 2, "init_std": 0.1}
    others = {"encoder_layers": 3, "decoder_layers": 1, "decoder_attention_heads": 2}
    whisper = transformers.WhisperModel(transformers.WhisperConfig(**sizes, **others))
    save(whisper, "whisper", run_whisper, [4801, 48_321, 30 * RATE])
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.Wav2Vec2BertConfig(**sizes, num_hidden_layers=3)
    save(transformers.Wav2Vec2BertModel(config), "bert", run_bert, [1600, 4801, 48_161, 100_079])


if __name__ == "__main__":
    main()
