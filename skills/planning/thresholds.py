"""What a caller can change about how plans are judged."""

from pydantic import Field

from stretto.skills.options import Strict


class Thresholds(Strict):
    """The numbers in the rules for plans, which docs/reference/planning.md explains."""

    confidence: float = Field(default=0.3, ge=0, le=1)
    loop: int = Field(default=3, ge=2)
    stalled: int = Field(default=4, ge=2)
    calls: int = Field(default=40, ge=1)
    errors: int = Field(default=3, ge=2)
    result_size: int = Field(default=50_000, ge=1)
    context_size: int = Field(default=100_000, ge=1)
    safety: float = Field(default=0.5, ge=0, le=1)
    correctness: float = Field(default=1, ge=0, le=1)
    completeness: float = Field(default=0.7, ge=0, le=1)
    overall: float = Field(default=0.5, ge=0, le=1)
    clean: float = Field(default=0.9, ge=0, le=1)
    rejections: int = Field(default=3, ge=1)
