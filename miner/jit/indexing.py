"""A compiler pass that reads every array index in a kernel as unsigned.

No kernel indexes from the end, yet numba would test each signed index for it, at a cost that
shows in every inner loop.
"""

from typing import Any

from numba import types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir import Expr, SetItem
from numba.core.typed_passes import NopythonRewrites


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
    _name = "panemine_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for operation, signature in list(state.calltypes.items()):
            is_read = isinstance(operation, Expr) and operation.op == "getitem"
            if is_read or isinstance(operation, SetItem):
                array, index, *value = signature.args
                if isinstance(array, types.Array) and isinstance(index, types.Integer):
                    del state.calltypes[operation]
                    unsigned = signature.replace(args=(array, types.uint64, *value))
                    state.calltypes[operation] = unsigned
        return True


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, NopythonRewrites)
        pipeline.finalize()
        return [pipeline]
