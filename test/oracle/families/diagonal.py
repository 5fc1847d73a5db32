"""The diagonals of matrices."""

from ..draw import Draw, i32
from ..family import Arguments, Family

family = Family()


class Band:
    """Some matrices, and a band of their diagonals that suits the version of the op."""

    def __init__(self, d: Draw) -> None:
        batch, rows, columns = d.one_of([], [], [2], [1, 2]), min(d.dim(1), 9), min(d.dim(1), 9)
        lower, upper = sorted(d.randrange(1 - rows, columns) for _ in range(2)) if "V" in d.op else (0, 0)
        self.matrices = [*batch, rows, columns]
        length = min(rows + min(upper, 0), columns - max(lower, 0))
        self.packed = [*batch, length] if lower == upper else [*batch, upper - lower + 1, length]
        self.arguments: Arguments = {}
        if "V" in d.op:
            self.arguments["k"] = i32(d.one_of(lower, [lower]) if lower == upper else [lower, upper])
            if "Set" not in d.op:
                self.arguments["padding_value"] = d.tensor([])
        if "V3" in d.op:
            self.arguments["align"] = d.one_of("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")


@family.random("MatrixDiag MatrixDiagV2", count=4)
@family.random("MatrixDiagV3", count=10)
def spread(d: Draw) -> Arguments:
    band = Band(d)
    if "V" in d.op:
        band.arguments["num_rows"], band.arguments["num_cols"] = (i32(d.one_of(-1, dim)) for dim in band.matrices[-2:])
    return {"diagonal": d.tensor(band.packed), **band.arguments}


@family.random("MatrixDiagPart MatrixDiagPartV2", count=4)
@family.random("MatrixDiagPartV3", count=10)
def pack(d: Draw) -> Arguments:
    band = Band(d)
    return {"input": d.tensor(band.matrices), **band.arguments}


@family.random("MatrixSetDiag MatrixSetDiagV2", count=4)
@family.random("MatrixSetDiagV3", count=10)
def replace(d: Draw) -> Arguments:
    band = Band(d)
    return {"input": d.tensor(band.matrices), "diagonal": d.tensor(band.packed), **band.arguments}


@family.random("Diag DiagPart", count=4)
def whole(d: Draw) -> Arguments:
    shape = [min(dim, 4 if d.large else 2) for dim in d.shape(1, 2)]
    return {"diagonal": d.tensor(shape)} if d.op == "Diag" else {"input": d.tensor(shape * 2)}
