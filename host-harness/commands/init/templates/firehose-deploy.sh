#!/bin/sh
# Uploads function.zip and deploys template.yaml, with the AWS CLI. Run it again to update the stack.
# Arguments set the template's parameters: sh deploy.sh AlarmTopic=arn:aws:sns:... BufferSeconds=900
set -eu
cd -- "$(dirname -- "$0")"
{% if let Some(region) = region %}
region={{ region }}
{%- else %}
region=${AWS_REGION:-${AWS_DEFAULT_REGION:-$(aws configure get region || true)}}
: "${region:?set AWS_REGION to the region of the log group}"
{%- endif %}
export AWS_REGION="$region" AWS_DEFAULT_REGION="$region" AWS_PAGER=
stack={{ stack_name }}
account=$(aws sts get-caller-identity --query Account --output text)

# CloudFormation takes a function's code only from a bucket of the same region. Anyone can take a bucket's name,
# so the upload insists on its owner.
bucket=${CODE_BUCKET:-auditfold-code-$account-$region}
aws s3api head-bucket --bucket "$bucket" >/dev/null 2>&1 || aws s3 mb "s3://$bucket"
aws s3api put-object --bucket "$bucket" --expected-bucket-owner "$account" \
    --key {{ code_key }} --body function.zip >/dev/null

aws cloudformation deploy --stack-name "$stack" --template-file template.yaml --capabilities CAPABILITY_IAM \
    --no-fail-on-empty-changeset --parameter-overrides "CodeBucket=$bucket" "$@"
aws cloudformation describe-stacks --stack-name "$stack" --query 'Stacks[0].Outputs[].[OutputKey,OutputValue]' --output text
