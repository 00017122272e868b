"""Tables that several test files use."""

from pathlib import Path

import pytest
import workloads


@pytest.fixture(scope="session")
def members(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A table of mixed types with missing values, an id and three flipped labels."""
    return workloads.write_csv_file(
        tmp_path_factory.mktemp("tables") / "members.csv", workloads.generate_eligibility(1500, 3, 1)
    )
