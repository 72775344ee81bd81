"""frameworks.py SCENARIO: Python programs for `gpudiag exec`. The healthy ones print what they computed."""
import contextlib
import sys


def torch_model():
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(8 * 14 * 14, 4)]
    return torch, torch.nn.Sequential(*layers).cuda(), torch.randn(32, 3, 16, 16, device="cuda")


def healthy_torch():
    torch, model, images = torch_model()
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(5):
        optimizer.zero_grad()
        model(images).square().mean().backward()
        optimizer.step()
    try:
        torch.empty(1 << 42, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        pass
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        result = images.square().sum()
    graph.replay()
    print(model(images).sum().item(), result.item())


def healthy_jax():
    import jax

    matrix = jax.random.normal(jax.random.key(0), (256, 256))
    step = jax.jit(jax.grad(lambda m: jax.numpy.tanh(m @ m).sum()))
    print(matrix.devices(), f"{float(abs(step(matrix)).sum()):.3g}")


def healthy_cupy():
    import cupy

    matrix = cupy.arange(65536, dtype=cupy.float64).reshape(256, 256)
    print(float((matrix @ matrix).sum()), float(cupy.abs(cupy.fft.fft(matrix)).max()))


def torch_index():
    torch, model, images = torch_model()
    model(images)
    table = torch.nn.Embedding(10, 4).cuda()
    rows = table(torch.tensor([1, 5000], device="cuda"))  # guilty
    print(model(images).sum().item(), rows)


def torch_backward():
    torch, _, images = torch_model()
    index = torch.tensor([0, 1], device="cuda")
    loss = images.requires_grad_().index_select(0, index).sum()  # guilty
    index.data[1] = 5000
    loss.backward()
    torch.cuda.synchronize()


def torch_checkpoint():
    try:
        torch_index()
    except RuntimeError as error:
        print("saved after", str(error).splitlines()[0])
        sys.exit(75)


def torch_nccl():
    import torch

    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1, device_id=torch.device("cuda", 0))


def torch_nccl_typo():
    torch_nccl()
    open("no-such-file")


def torch_nccl_index():
    torch_nccl()
    torch_checkpoint()


def torch_profiled():
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        torch_index()


def torch_memory():
    torch, _, _ = torch_model()
    torch.empty(1 << 42, dtype=torch.uint8, device="cuda")  # guilty


def torch_memory_then_typo():
    import torch

    with contextlib.suppress(torch.OutOfMemoryError):
        torch_memory()
    open("no-such-file")


def torch_leak():
    """The cap keeps it to 1 GiB."""
    torch, model, images = torch_model()
    torch.cuda.set_per_process_memory_fraction((1 << 30) / torch.cuda.mem_get_info()[1])
    kept = []
    while True:
        model(images)
        kept.append(torch.zeros(32 << 20, dtype=torch.uint8, device="cuda"))  # guilty


def triton_tensor_map():
    """It fails only if the tile that the tensor map leads to holds ones."""
    import torch
    import triton
    from triton.tools.tensor_descriptor import TensorDescriptor

    global tl
    import triton.language as tl

    @triton.jit
    def load_far(tiles, out):
        tl.store(out, tl.load(out + tl.sum(tiles.load([0, 0])).to(tl.int64) * 16777216) + 1)

    ones = torch.ones(64, 64, device="cuda")
    load_far[(1,)](TensorDescriptor.from_tensor(ones, [64, 64]), torch.zeros(1, device="cuda"))
    torch.cuda.synchronize()


def cupy_index():
    import cupy

    source = 'extern "C" __global__ void far(float* p, long i) { p[threadIdx.x] = p[i] + 1; }'
    values = cupy.zeros(64, dtype=cupy.float32)
    cupy.RawKernel(source, "far")((1,), (32,), (values, cupy.int64(1 << 36)))  # guilty
    print(values.sum())


globals()[sys.argv[1].replace("-", "_")]()
