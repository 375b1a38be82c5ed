import numpy as np

import jaxpain


def test_resnet18_gives_timms_logits(resnet18):
    """The expected values are from timm's own network, with the same published weights."""
    y, x, channel = np.indices((224, 224, 3))
    image = ((x * (channel + 1) + y * y // 64) % 256).astype(np.uint8)
    logits = jaxpain.load_backbone("resnet18")(image[None])[0]
    assert logits.argmax() == 644
    np.testing.assert_allclose(
        logits[::200], [-12.6064, -9.7433, -8.5901, -5.8715, -11.8213], atol=1e-3
    )
