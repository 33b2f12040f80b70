"""The Decompositional Disentangled Predictive Auto-Encoder (Hsieh et al.): constant contents, and moving poses."""

import torch
from torch import Tensor, nn

from permanence.models.ball_baselines import parts
from permanence.models.ball_baselines.discovery import LOOK, Discovery, look_around
from permanence.models.ball_baselines.parts import OFFSET_SCALE
from permanence.models.balls import require_unsteered
from permanence.models.clips import Clips, as_frames, grey
from permanence.models.interface import Context, DataInfo
from permanence.models.trainable import Trainable


class DDPAE(Trainable):
    family = "ddpae"
    worlds = ("balls",)
    mixed_precision = False

    def __init__(
        self,
        data: DataInfo,
        glimpse: int = 20,
        content: int = 128,
        hidden: int = 64,
        rollout: int = 10,
        pixel_deviation: float = 0.3,
        aided: bool = False,
        inertia: bool = False,
        centred: bool = False,
        pace: float = 1.0,
    ) -> None:
        """Its clips grow from one frame to the context and `rollout` predicted frames, sooner at a higher `pace`.

        With `inertia`, it predicts departures from straight motion, and its recurrences follow the means, since a
        sample's noise would be carried on as speed. `centred` is as in `GlimpseDecoder`.
        """
        super().__init__(data)
        require_unsteered(data, "ddpae")
        objects = len(data.object_names)
        self.glimpse, self.rollout, self.pixel_deviation = glimpse, rollout, pixel_deviation
        self.inertia, self.pace = inertia, pace
        self.discovery = Discovery(objects, data.size, 2 * hidden, aided)
        self.encode_glimpse = nn.Sequential(nn.Linear(glimpse**2, 2 * hidden), nn.ELU())
        self.content = nn.Linear(2 * hidden, 2 * content)
        self.decoder = parts.GlimpseDecoder(content, 2 * hidden, glimpse, data.size, centred)
        self.encode_look = nn.Sequential(nn.Linear(LOOK**2, hidden), nn.ELU())
        self.encoder, self.seen_offset = nn.LSTMCell(2 * hidden + 6, hidden), nn.Linear(hidden, 6)
        self.interact = parts.mlp(2 * hidden + (6 if inertia else 3), hidden, hidden)
        self.predictor, self.next_offset = nn.LSTMCell(hidden + 6, hidden), nn.Linear(hidden, 6)

    def loss(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The negative ELBO of a frame, reconstructed or predicted."""
        context = int(batch["context"])
        longest = context + self.rollout
        grown = 1 + int(longest * max(self.pace * self.progress - 0.2, 0) * 2)
        length = min(grown, longest) if self.training else longest
        images = grey(torch.cat([Clips(batch["rgb"], length).of(batch["rgb"]) for _ in range(longest // length)]))
        poses, content, kl = self._run(images[:, :context], max(length - context, 0), sample=True)
        frames = images.shape[:2].numel()
        pixels = parts.pixel_cost(self.decoder(content[:, None], poses), images, self.pixel_deviation) / frames
        pull = self.discovery.pull(images[:, :context], poses[:, :context])
        return {"loss": pixels + kl / frames + pull, "pixels": pixels, "kl": kl / frames}

    @torch.no_grad()
    def track(self, context: Context) -> Tensor:
        return self._imagine(context)[0][..., 1:]

    @torch.no_grad()
    def predict(self, context: Context) -> Tensor:
        poses, content, _ = self._imagine(context)
        return as_frames(self.decoder(content[:, None], poses[:, context.frames.shape[1] :]))

    def _imagine(self, context: Context) -> tuple[Tensor, Tensor, Tensor]:
        images = grey(torch.as_tensor(context.frames, device=self.content.weight.device))
        return self._run(images, context.horizon, sample=False)

    def _run(self, images: Tensor, horizon: int, sample: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The (B, T + horizon, O, 3) poses, the (B, O, content) codes, and the summed KL."""
        pose, pose_belief = self.discovery(images[:, 0], sample)
        poses, offset, kl = [pose], torch.zeros_like(pose), parts.standard_divergence(pose_belief).sum()
        if self.inertia:
            pose = pose_belief.mean
        blank = pose.new_zeros(pose.shape[:2].numel(), self.encoder.hidden_size)
        memory, seen = (blank, blank), images.shape[1]
        for frame in range(1, seen + horizon):
            state, motion = memory[0].unflatten(0, pose.shape[:2]), parts.motion_inputs(pose, offset, self.inertia)
            if frame < seen:
                # The recurrence runs over time, and from each component to the next.
                inputs = [self.encode_look(look_around(images[:, frame], pose)), state.roll(1, dims=1), motion]
                cell, head = self.encoder, self.seen_offset
            else:
                inputs = [self._messages(state, motion if self.inertia else pose), motion]
                cell, head = self.predictor, self.next_offset
            memory = cell(torch.cat(inputs, dim=2).flatten(0, 1), memory)
            belief = parts.as_gaussian(head(memory[0]).unflatten(0, pose.shape[:2]), OFFSET_SCALE)
            if self.inertia and frame >= seen:
                belief = parts.carried_on(belief, offset)
            kl = kl + parts.standard_divergence(belief, OFFSET_SCALE).sum()
            drawn = belief.sample() if sample else belief.mean
            poses.append(poses[-1] + drawn)
            offset = belief.mean if self.inertia else drawn
            pose = pose + offset if self.inertia else poses[-1]

        seen_poses = torch.stack(poses[:seen], dim=1).detach()
        glimpses = parts.glimpses_at(images.flatten(0, 1), seen_poses.flatten(0, 1), self.glimpse)
        content = parts.as_gaussian(self.content(self.encode_glimpse(glimpses).unflatten(0, (-1, seen)).mean(dim=1)))
        kl = kl + parts.standard_divergence(content).sum()
        return torch.stack(poses, dim=1), content.sample() if sample else content.mean, kl

    def _messages(self, state: Tensor, place: Tensor) -> Tensor:
        """What each component makes of the others' states, and of their places relative to its own."""
        shifts = range(1, state.shape[1])
        pairs = [torch.cat([state, state.roll(s, dims=1), place.roll(s, dims=1) - place], dim=2) for s in shifts]
        return self.interact(torch.stack(pairs)).sum(dim=0)
