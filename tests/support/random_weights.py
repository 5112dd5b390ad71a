"""Seeded random weights for the real architectures."""

import open_clip
import safetensors.torch
import torch


def cotracker_weights(folder):
    from cotracker.predictor import CoTrackerOnlinePredictor, CoTrackerPredictor

    for name, predictor in (("offline", CoTrackerPredictor), ("online", CoTrackerOnlinePredictor)):
        torch.manual_seed(1)
        model = predictor(checkpoint=None).model
        model.updateformer.vis_conf_head.bias.data.fill_(1)  # or it would call every point hidden
        torch.save(model.state_dict(), folder / f"scaled_{name}.pth")
    return folder


def clip_weights(folder, model="ViT-B-32"):
    torch.manual_seed(1)
    safetensors.torch.save_file(
        open_clip.create_model(model).state_dict(), file := folder / "open_clip_model.safetensors"
    )
    return file
