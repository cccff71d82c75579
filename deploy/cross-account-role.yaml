AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  cfn-aws-auth: the role that a provider in another account assumes. Deploy it
  in the cluster's account and Region, after the provider.

Parameters:
  ClusterName:
    Type: String
    AllowedPattern: ^[0-9A-Za-z][0-9A-Za-z_-]{0,99}$
    ConstraintDescription: must be the cluster's name, not its ARN
  ProviderRoleArn:
    Type: String
    Description: The RoleArn output of the provider stack.
    AllowedPattern: ^arn:aws[a-z-]*:iam::[0-9]{12}:role/[\w+=,.@-]{1,64}$
    ConstraintDescription: must be the ARN of an IAM role
  RoleName:
    Type: String
    Description: The name in the provider's AssumeRoleArn. Each cluster needs its own.
    Default: cfn-aws-auth
    AllowedPattern: ^[\w+=,.@-]{1,64}$
    ConstraintDescription: must be an IAM role name
  CreateAccessEntry:
    Type: String
    Description: Gives the role edit access to kube-system. Needs API_AND_CONFIG_MAP mode.
    Default: "false"
    AllowedValues: ["true", "false"]

Conditions:
  HasAccessEntry: !Equals [!Ref CreateAccessEntry, "true"]

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      Description: !Sub Lets cfn-aws-auth in another account edit aws-auth on ${ClusterName}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: !Ref ProviderRoleArn
            Action: sts:AssumeRole
      Policies:
        - PolicyName: DescribeCluster
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - eks:DescribeCluster
                  - eks:ListAccessEntries
                  - eks:ListFargateProfiles
                  - eks:ListNodegroups
                Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}
              - Effect: Allow
                Action: eks:DescribeAccessEntry
                Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:access-entry/${ClusterName}/*
              - Effect: Allow
                Action: eks:DescribeFargateProfile
                Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:fargateprofile/${ClusterName}/*
              - Effect: Allow
                Action: eks:DescribeNodegroup
                Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:nodegroup/${ClusterName}/*

  AccessEntry:
    Type: AWS::EKS::AccessEntry
    Condition: HasAccessEntry
    Properties:
      ClusterName: !Ref ClusterName
      PrincipalArn: !GetAtt Role.Arn
      KubernetesGroups: [cfn-aws-auth]
      AccessPolicies:
        - PolicyArn: !Sub arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
          AccessScope:
            Type: namespace
            Namespaces: [kube-system]

Outputs:
  RoleArn:
    Description: The provider's AssumeRoleArn
    Value: !GetAtt Role.Arn
