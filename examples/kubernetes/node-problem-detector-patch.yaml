# Has node-problem-detector run node-problem-detector.json, with gpudiag from the image of packaging/Dockerfile:
#   kubectl --namespace kube-system patch daemonset node-problem-detector --patch-file node-problem-detector-patch.yaml
spec:
  template:
    spec:
      runtimeClassName: nvidia  # It brings the GPUs and the driver's libraries. As your cluster names it.
      initContainers:
        - name: gpudiag
          image: gpudiag:0.2.0  # As your registry names it.
          command: [cp, -R, /opt/gpudiag/., /mnt]
          volumeMounts:
            - {name: gpudiag, mountPath: /mnt}
      containers:
        - name: node-problem-detector
          # These follow its `command`. If that is a shell's line, or it has `args` already, add the flag there.
          args: [--config.custom-plugin-monitor=/opt/gpudiag/share/gpudiag/examples/kubernetes/node-problem-detector.json]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          volumeMounts:
            - {name: gpudiag, mountPath: /opt/gpudiag, readOnly: true}
      volumes:
        - {name: gpudiag, emptyDir: {}}
