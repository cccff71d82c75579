apiVersion: v1
kind: ConfigMap
metadata:
  name: aws-auth
  namespace: kube-system
data:
  mapRoles: |
    # Written by hand
    - rolearn: arn:aws:iam::111122223333:role/deploy
      username: deploy
      groups:
        - deployers
