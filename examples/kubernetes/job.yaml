# Checks the eight GPUs of one node, from the image of packaging/Dockerfile. The Job fails unless all were exercised.
apiVersion: batch/v1
kind: Job
metadata:
  name: gpudiag-check
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 300
  template:
    spec:
      restartPolicy: Never
      runtimeClassName: nvidia  # Leave it out where NVIDIA's is the default runtime, and has no class.
      nodeSelector:
        kubernetes.io/hostname: NODE
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: check
          image: gpudiag:0.2.0  # As your registry names it.
          args: [check, --expect-gpus=8, --require=compute]
          env:
            # Reports then carry the node's name, not the pod's.
            - name: GPUDIAG_HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            limits: {nvidia.com/gpu: 8}
