# The image that examples/kubernetes uses. After scripts/package.sh:
#   docker build --file packaging/Dockerfile --tag gpudiag:0.2.0 build/packages
#   docker run --rm --gpus all gpudiag:0.2.0 check
# The driver's libraries come from the node, through NVIDIA's container runtime.
FROM debian:12-slim
ADD gpudiag-*-linux-x86_64.tar.gz /opt/
RUN ln -s /opt/gpudiag-* /opt/gpudiag && ln -s /opt/gpudiag/bin/gpudiag /usr/local/bin/gpudiag
# `utility` brings NVML.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where clusters without that runtime mount the driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 65534
WORKDIR /tmp
ENTRYPOINT ["gpudiag"]
CMD ["check"]
