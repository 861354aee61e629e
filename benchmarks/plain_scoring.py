"""Segmenting, judging and FID/KID in eager fp32, with the usual libraries."""

import math
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from benchmarks.machine import DEVICE, flops_of, seconds_of
from benchmarks.plain_networks import baseline, plain
from benchmarks.sampled import Sampled
from plantsynth.data.tiles import starts
from plantsynth.networks.extractor import Extractor
from plantsynth.networks.pretrained import Backbone
from plantsynth.networks.unet import ImprovedUNet
from plantsynth.networks.wacgan import WacGANCritic, WacGANGenerator

TILE, OVERLAP, BATCH = 512, 32, 64
Image.MAX_IMAGE_PIXELS = None


@torch.no_grad()
def segment(scan: str, out: str, tuned: bool) -> dict[str, float]:
    network = baseline(ImprovedUNet(), tuned).eval()
    pixels = np.asarray(Image.open(scan).convert("RGB"))
    labels = np.zeros(pixels.shape[:2], np.uint8)

    def windows(height: int, width: int) -> int:
        return math.prod(math.ceil((side - OVERLAP) / (TILE - OVERLAP)) for side in (height, width))

    def find(height: int, width: int) -> None:
        image = torch.tensor(pixels[:height, :width], device=DEVICE).permute(2, 0, 1)[None]
        image = image.contiguous() / 127.5 - 1
        logits = torch.zeros(1, 2, height, width, device=DEVICE)
        for y, x in product(*(starts(side, TILE, TILE - OVERLAP) for side in (height, width))):
            window = np.s_[..., y : y + TILE, x : x + TILE]
            logits[window] += network(image[window])
        labels[:height, :width] = 255 * logits[0].argmax(0).cpu().numpy()

    sampled, whole = Sampled(), (len(labels), len(labels[0]))
    with sampled.uncounted():
        flops = flops_of(lambda: find(TILE, TILE), tuned) * labels.size / TILE**2
    across = 4 if DEVICE.type == "cpu" else 12
    part = [min(side, across * (TILE - OVERLAP) + OVERLAP) for side in whole]
    with sampled.standing_for(windows(*whole) / windows(*part)):
        find(*part)
    Image.fromarray(labels).save(f"{out}.png")
    return {"correction": sampled.correction, "flops": flops}


@torch.no_grad()
def judge(count: int, tuned: bool) -> dict[str, float]:
    resnet = Backbone("resnet101.tv_in1k", pretrained=False, num_classes=3)
    networks = WacGANGenerator(133), WacGANCritic(3, 2), resnet
    generator, critic, network = (baseline(each, tuned).eval() for each in networks)

    def score(_: int = 0) -> tuple[Tensor, Tensor]:
        samples = generator(torch.rand(BATCH, 133, device=DEVICE))
        return network(samples).argmax(1).cpu(), critic(samples).class_logits.softmax(1).cpu()

    sampled, batches = Sampled(), range(count // BATCH)
    with sampled.uncounted():
        flops = flops_of(score, tuned) * len(batches)
    sampled.each(score, batches, 4)
    return {"correction": sampled.correction, "flops": flops}


@torch.no_grad()
def fid_kid(name: str, size: int, count: int) -> dict[str, float]:
    """A later validation: both metrics have kept their real features, and extract the samples'."""
    from torchmetrics.image import FrechetInceptionDistance, KernelInceptionDistance

    generator, extractor = plain(WacGANGenerator(133)).eval(), plain(Extractor(name, size))
    fid = FrechetInceptionDistance(
        extractor, reset_real_features=False, input_img_size=(3, 128, 128), normalize=True
    )
    kid = KernelInceptionDistance(extractor, subset_size=count // 2, reset_real_features=False)
    metrics = fid.to(DEVICE), kid.to(DEVICE)
    for real in (2 * torch.rand(count, 3, 128, 128, device=DEVICE) - 1).split(BATCH):
        for metric in metrics:
            metric.update(real, real=True)

    def fakes() -> Tensor:
        return generator(torch.rand(BATCH, 133, device=DEVICE))

    def validate() -> None:
        for _ in range(count // BATCH):
            samples = fakes()
            for metric in metrics:
                metric.update(samples, real=False)
        for metric in metrics:
            metric.compute()
            metric.reset()

    flops = flops_of(lambda: extractor(fakes())) * count / BATCH
    if DEVICE.type == "cuda":  # its linear algebra loads on first use
        validate()
    return {"seconds": seconds_of(validate), "flops": flops}
